# The Prometheus endpoint of NVIDIA UFM Telemetry. It knows a port by GUID alone, and stamps its own samples.
job: ufm-telemetry
runs: cluster
host: ufm-01
port: 9001
paths: [/metrics, /enterprise, /labels/*]
collection_interval: 30s
timestamps: own
families:
  - each: port
    labels: {source: "0x{node_guid}", node_guid: "{node_guid}", port_guid: "{port_guid}", port_num: "1"}
    metrics:
      # In 4-byte words, as in the InfiniBand specification.
      PortXmitDataExtended: {counts: throughput, scale: 0.25, whole: true}
      PortRcvDataExtended: {counts: throughput, scale: 0.25, whole: true}
      PortXmitPktsExtended: {counts: throughput, scale: 0.00025, whole: true}
      SymbolErrorCounterExtended: {counts: symbol_errors, plus: old_symbol_errors, whole: true}
      LinkDownedCounterExtended: {counts: downs, whole: true}
      LinkErrorRecoveryCounterExtended: {counts: recoveries, whole: true}
      PortXmitWaitExtended: {counts: transmit_wait, whole: true}
      Total_Raw_BER: {shows: raw_ber}
      # A BER of zero is encoded as 15e-255, so `> 0` is always true.
      Effective_BER: {shows: effective_ber, zero_reads: 1.5e-254}
      Symbol_BER: {shows: effective_ber, zero_reads: 1.5e-254}
      Module_Temperature: {shows: cable_temperature, whole: true}
