"""The running service: MQTT in and out, the store, metrics and HTTP."""
