Feature: Loss of telemetry
  A dead exporter silences every rule that reads it, so the blind spot must itself be paged.

  @exporter_killed @tabletop
  Scenario: The GPU exporter on one node is killed
    Given a healthy cluster
    When the GPU exporter on a node is killed
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged
    And telemetry stays fresh

  @exporter_killed
  Scenario: The host exporter on one node is killed
    Given a healthy cluster
    When the host exporter on a node is killed
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged
    And telemetry stays fresh

  @exporter_killed
  Scenario: The fabric exporter is killed
    Given a healthy cluster
    When the fabric exporter is killed
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged
    And telemetry stays fresh
