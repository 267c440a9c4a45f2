Feature: GPU faults
  One broken GPU stops a whole training job.

  @gpu_xid @tabletop
  Scenario: A GPU reports a fatal XID
    Given a healthy cluster
    When a GPU reports XID 79
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged
    And telemetry stays fresh
