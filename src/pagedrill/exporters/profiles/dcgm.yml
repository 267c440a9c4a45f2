# NVIDIA dcgm-exporter. Its series depend on the version and the field list: see dcgm_fields.yml.
job: nvidia-dcgm-exporter
port: 9400
collection_interval: 30s
