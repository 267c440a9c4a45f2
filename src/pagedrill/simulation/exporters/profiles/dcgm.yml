# NVIDIA dcgm-exporter. Its series depend on the version and the field list: see dcgm_fields.yml.
job: nvidia-dcgm-exporter
port: 9400
fixed: true
version: 4.8.2
needs: node.reachable
collection_interval: 30s
pod: {namespace: gpu-operator, name: nvidia-dcgm-exporter, endpoint: gpu-metrics}
