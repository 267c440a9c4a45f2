groups:
  - name: gpu
    rules:
      # Test the value, never its increase: a new code is a new series that starts at the code.
      # The gauge keeps only the last code, so the five-minute count catches one that another overwrote.
      # Codes 13, 31, 43 and 45 are left out: they come from the tenant's own program.
      - alert: GpuFatalXid
        expr: |
          max by (instance, node, gpu, UUID, xid) (
              label_replace(
                DCGM_FI_DEV_XID_ERRORS{err_code=~"48|54|62|64|74|79|95|119|120|140|143"},
                "xid", "$1", "err_code", "(.*)"
              )
            or
              DCGM_EXP_XID_ERRORS_COUNT{xid=~"48|54|62|64|74|79|95|119|120|140|143"}
          ) > 0
        labels:
          team: infrastructure
          severity: critical
        annotations:
          summary: GPU {{ $labels.gpu }} on {{ $labels.node }} reported XID {{ $labels.xid }}
          action: Drain the node, save nvidia-bug-report.sh, then reset the GPU. Replace it if the XID returns.

      - alert: GpuNeedsAttention
        expr: max by (instance, node, gpu, UUID, err_code, err_msg) (DCGM_FI_DEV_XID_ERRORS{err_code=~"63|92|94"}) > 0
        labels:
          team: infrastructure
          severity: warning
        annotations:
          summary: "GPU {{ $labels.gpu }} on {{ $labels.node }} reported XID {{ $labels.err_code }}: {{ $labels.err_msg }}"
          action: Reset the GPU when its job ends, and check its remapped rows.
