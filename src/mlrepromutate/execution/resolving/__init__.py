"""From a manifest to the exact versions that an installer would choose today."""
