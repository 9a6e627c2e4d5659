# For the Flink Kubernetes operator. See docs/operating/cluster.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: streamer-cluster
data:
  config.yaml: |
    mqtt:
      url: mqtt://emqx:1883
      username: streamer
      password_env: MQTT_PASSWORD
    http:
      listen: 0.0.0.0:10464
    state_dir: /state
    monitors:
      - name: printers
        topic: tele/{device}/SENSOR
        value: ENERGY.Power
        time: Time
        model: laser-printer
        max_devices: 200000  # for each subtask
        metrics: totals
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: streamer-cluster
spec:
  # Every pod writes checkpoints here. An object store does as well.
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata:
  name: streamer-cluster
spec:
  image: registry.example.org/streamer-flink:1.0.0  # yours, built from the Dockerfile beside this file
  flinkVersion: v2_3  # needs an operator that knows it
  serviceAccount: flink
  flinkConfiguration:
    # Slots of one TaskManager would share one Python interpreter.
    taskmanager.numberOfTaskSlots: "1"
    # Python's memory is outside the JVM's, and the job has no use for managed memory.
    taskmanager.memory.task.off-heap.size: 1g
    taskmanager.memory.managed.fraction: "0.05"
    heartbeat.interval: 1s
    heartbeat.timeout: 20s
    execution.checkpointing.dir: file:///state/checkpoints
    execution.checkpointing.savepoint-dir: file:///state/savepoints
    high-availability.type: kubernetes
    high-availability.storageDir: file:///state/leadership
  jobManager:
    resource: {cpu: 1, memory: 2g}
  taskManager:
    resource: {cpu: 1, memory: 3g}
  podTemplate:
    spec:
      securityContext:
        fsGroup: 9999  # the image's user, flink
      containers:
        - name: flink-main-container
          env:
            - name: MQTT_PASSWORD
              valueFrom:
                secretKeyRef: {name: streamer, key: mqtt-password}
          ports:
            - {name: streamer, containerPort: 10464}
          volumeMounts:
            - {name: config, mountPath: /etc/streamer, readOnly: true}
            - {name: state, mountPath: /state}
      volumes:
        - name: config
          configMap: {name: streamer-cluster}
        - name: state
          persistentVolumeClaim: {claimName: streamer-cluster}
  job:
    jarURI: local:///opt/flink/opt/flink-python-2.3.0.jar
    entryClass: org.apache.flink.client.python.PythonDriver
    args: [-pym, streamer, cluster, /etc/streamer/config.yaml, --kafka, "kafka:9092/readings"]
    parallelism: 4
    upgradeMode: savepoint
