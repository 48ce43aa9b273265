"""From image files and arrays to small squares of bytes."""
