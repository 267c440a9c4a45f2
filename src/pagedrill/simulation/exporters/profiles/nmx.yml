# NVIDIA NMX Telemetry, for NVLink switches. `Effective_BER` has the same name as UFM's, with other labels.
job: nmx
runs: cluster
host: nmx-01
port: 9352
paths: [/metrics, /xcset/*]
about: nvlink
collection_interval: 30s
families:
  - each: gpu
    labels: {Node_GUID: "0x{guid}", Port_Number: "1"}
    metrics:
      Effective_BER: {shows: nvlink_ber, zero_reads: 1.5e-254}
      Symbol_Errors: {counts: nvlink_errors, whole: true}
      Link_Down: {counts: nvlink_recoveries}
