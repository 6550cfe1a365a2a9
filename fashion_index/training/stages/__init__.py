"""The stages of `train`. Each is a plain function that reads earlier stages' folders and fills its own."""
