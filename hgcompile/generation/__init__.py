"""Making sentences: by chance (`sampling`), all of them (`language`), or wrong (`neighbours`)."""
