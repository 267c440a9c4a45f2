"""The vendor's files on real local binaries, in virtual time."""
