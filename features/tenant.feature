Feature: The tenant's own doing
  A tenant's bug looks much like a fault of the cluster.

  @app_xid
  Scenario: A tenant's program crashes its GPU context
    Given a healthy cluster
    When a tenant's program crashes with each application XID in turn
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @quota_queue
  Scenario: Jobs queue behind a quota
    Given a healthy cluster
    When jobs queue up because a tenant has used its whole quota
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh

  @tenant_crashloop
  Scenario: A tenant's pods keep crashing
    Given a healthy cluster
    When a tenant's pods keep crashing
    Then every desk that the contract protects stays quiet
    And the desk that owns the matter is told
    And telemetry stays fresh
