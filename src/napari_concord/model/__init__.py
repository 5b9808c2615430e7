"""Plain data: classes, patches, raters, readings and points."""
