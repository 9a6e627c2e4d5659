"""Loading the files of a TLS context, with errors that name the config's keys."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from streamer.errors import InputError


@contextmanager
def reading_pem(place: str) -> Iterator[None]:
    try:
        yield
    except ssl.SSLError:
        raise InputError(f"{place}: not in PEM form, or the key is encrypted or does not match") from None
    except OSError as error:
        raise InputError(f"{place}: {error.strerror}") from None


def load_certificate(context: ssl.SSLContext, section: str, cert_file: Path, key_file: Path | None) -> None:
    with reading_pem(f"{section}.cert_file and key_file: {cert_file}, {key_file or 'in the same file'}"):
        context.load_cert_chain(cert_file, key_file, password="")  # never prompt for one
