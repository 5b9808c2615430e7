"""What analyses share: their input, their result, and how they are run."""
