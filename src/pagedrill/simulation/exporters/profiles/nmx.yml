# `Effective_BER` has the same name as UFM's, with other labels.
title: NMX Telemetry, for NVLink switches
checked_against: The source of one client only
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
real_names: |  # NMX Telemetry, which names its counters as UFM does.
  Chip_Temp Effective_Errors ExcessiveBufferOverrunErrors* LinkDownedCounter LinkDownedCounterExt
  LinkErrorRecoveryCounter Link_Down_IB Link_speed_active Link_width_active LocalLinkIntegrityErrors* Normalized_CBW
  Plr* PortRcvData PortRcvErrors* PortRcvPkts* PortRcvRemotePhysicalErrors* PortXmitData PortXmitDiscards* PortXmitWait
  Raw_BER SymbolErrorCounter SymbolErrorsExt Symbol_BER Total_Raw_BER logical_state phy_effective_errors
  phy_raw_errors_lane? phy_state phy_symbol_errors
