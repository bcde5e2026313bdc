"""`eval-assets view`: a read-only web app over a project or a bundle, from each number down to its outputs."""
