"""`hebb_auto`, for images of any kind: several sets of features, among which the labels choose."""
