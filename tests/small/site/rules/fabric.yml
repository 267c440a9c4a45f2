groups:
  - name: fabric
    rules:
      # UFM reports a clean link as 1.5e-254, so `> 0` would always be true.
      # Raw BER is no use here: it is above zero on every healthy link, and error correction absorbs it.
      - alert: FabricLinkBitErrors
        expr: Effective_BER > 1e-12
        for: 2m
        labels:
          team: infrastructure
          severity: critical
        annotations:
          summary: >-
            Port {{ $labels.port_num }} of adapter {{ $labels.node_guid }} has an effective bit error rate of
            {{ $value | printf "%.1e" }}
          action: Find the port by its GUID in UFM and isolate it, then clean, reseat or replace the cable.
