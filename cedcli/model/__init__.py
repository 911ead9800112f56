"""The mixture over principal strata that every design compiles to."""
