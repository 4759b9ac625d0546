"""Small compiled routines that several samplers share."""
