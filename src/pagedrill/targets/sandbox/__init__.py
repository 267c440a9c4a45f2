"""What the rehearsal and the lab share: the vendor's files, loaded and made safe to run on this machine."""
