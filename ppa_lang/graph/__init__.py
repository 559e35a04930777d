"""From a `Spec` to subgroups and the identities that tie them."""
