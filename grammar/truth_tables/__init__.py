"""Which of many inputs each of many programs is true of, found part by part."""
