title: GSI's lustre_exporter, with its names from June 2023 on
checked_against: Source
init: {prefix: lustre_}
job: lustre
runs: cluster
host: oss-01
port: 9169
families:
  # 1 is healthy. It speaks for the whole server, and names no target.
  - each: exporter
    labels: {component: health, target: lustre}
    metrics:
      lustre_health_check: {base: 1, shows: not ost.healthy, steps: {1: 1}, scale: -1}
  - each: ost
    labels: {component: ost, target: "{name}"}
    metrics:
      lustre_capacity_kibibytes: 1.2e11
      lustre_free_kibibytes: &room {base: 1.2e11, shows: used, scale: -1.2e11, whole: true}
      lustre_available_kibibytes: *room
      lustre_inodes_free: 4.1e7
      lustre_read_bytes_total: &bytes {counts: throughput, whole: true}
      lustre_write_bytes_total: *bytes
      lustre_stats_total: {labels: {operation: statfs}, per_second: 0.2, whole: true}
real_names: |  # lustre_exporter: its tests.
  lustre_allocated lustre_blocksize_bytes lustre_brw_size_megabytes lustre_cache_access_total lustre_cache_miss_total
  lustre_catastrophe_enabled lustre_changelog_current_index lustre_changelog_user_idle_time lustre_changelog_user_index
  lustre_checksum_pages_enabled lustre_console_backoff_enabled lustre_console_max_delay_centiseconds
  lustre_console_min_delay_centiseconds lustre_console_ratelimit_enabled lustre_debug_megabytes
  lustre_default_ea_size_bytes lustre_degraded lustre_discontiguous_pages_total lustre_disk_io lustre_disk_io_total
  lustre_drop_bytes_total lustre_drop_count_total lustre_errors_total lustre_exporter_ lustre_exports_dirty_total
  lustre_exports_granted_total lustre_exports_pending_total lustre_exports_total lustre_fail_error_total
  lustre_fail_maximum lustre_free_page_low lustre_free_pages lustre_grant_compat_disabled
  lustre_grant_precreate_capacity_bytes lustre_grows_failure_total lustre_grows_total lustre_inodes_maximum
  lustre_io_time_milliseconds_total lustre_job_cleanup_interval_seconds lustre_job_read_bytes_total
  lustre_job_read_maximum_size_bytes lustre_job_read_minimum_size_bytes lustre_job_read_samples_total
  lustre_job_stats_total lustre_job_write_bytes_total lustre_job_write_maximum_size_bytes
  lustre_job_write_minimum_size_bytes lustre_job_write_samples_total lustre_lazystatfs_enabled lustre_lfsck_speed_limit
  lustre_lnet_memory_used_bytes lustre_lock_contended lustre_lock_contention_seconds lustre_lock_count
  lustre_lock_grant_plan lustre_lock_grant_rate lustre_lock_granted lustre_lock_timeout lustre_maximum
  lustre_maximum_ea_size_bytes lustre_maximum_pages lustre_maximum_pages_reached_total lustre_maximum_pools
  lustre_maximum_read_ahead_megabytes lustre_maximum_read_ahead_per_file_megabytes
  lustre_maximum_read_ahead_whole_megabytes lustre_maximum_waitqueue_depth lustre_out_of_memory_request_total
  lustre_pages_in_pools lustre_pages_per_bulk_rw_total lustre_pages_per_pool lustre_pages_per_rpc_total
  lustre_panic_on_lbug_enabled lustre_physical_pages lustre_precreate_batch lustre_read_maximum_size_bytes
  lustre_read_minimum_size_bytes lustre_read_samples_total lustre_receive_bytes_total lustre_receive_count_total
  lustre_recovery_time_hard_seconds lustre_recovery_time_soft_seconds lustre_route_bytes_total lustre_route_count_total
  lustre_rpcs_in_flight lustre_rpcs_offset lustre_send_bytes_total lustre_send_count_total lustre_shrinks_total
  lustre_soft_sync_limit lustre_statahead_agl_enabled lustre_statahead_maximum lustre_sync_journal_enabled
  lustre_watchdog_ratelimit_enabled lustre_write_maximum_size_bytes lustre_write_minimum_size_bytes
  lustre_write_samples_total lustre_xattr_cache_enabled
