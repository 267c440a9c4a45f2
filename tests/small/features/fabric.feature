Feature: Fabric faults
  A link can corrupt traffic for hours while it is up and its utilisation looks normal.

  @fabric_ber_ramp @tabletop
  Scenario: A link's bit error rate climbs while the link stays up
    Given a healthy cluster
    When the bit error rate of a fabric link climbs past the contracted threshold
    Then the contracted desk is paged in time
    And the page names what the contract requires
    And no other desk is paged
    And telemetry stays fresh
