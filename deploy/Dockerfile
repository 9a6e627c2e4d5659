# From the project's root: docker build -f deploy/Dockerfile -t streamer .
FROM python:3.11-slim AS build
WORKDIR /source
COPY LICENSE README.md constraints.txt pyproject.toml ./
COPY streamer streamer
RUN python -m venv /opt/streamer \
    && /opt/streamer/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10464 --user-group --home-dir /var/lib/streamer --shell /usr/sbin/nologin streamer \
    && install -d -o streamer -g streamer /var/lib/streamer
COPY --from=build /opt/streamer /opt/streamer
# Compiled kernels suit only the CPU that made them, so they are kept with the state, not in the image.
ENV PATH=/opt/streamer/bin:$PATH NUMBA_CACHE_DIR=/var/lib/streamer/kernels
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10464:10464
WORKDIR /var/lib/streamer
VOLUME /var/lib/streamer
EXPOSE 10464
# Not /-/ready: a lost broker is no reason to replace the container.
HEALTHCHECK --interval=30s --timeout=10s --start-period=60s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1:10464'); c.request('GET', '/-/healthy'); assert c.getresponse().status == 200"]
ENTRYPOINT ["streamer"]
CMD ["run", "/etc/streamer/config.yaml"]
