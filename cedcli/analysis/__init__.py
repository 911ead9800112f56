"""What can be learnt from a trial without a model."""
