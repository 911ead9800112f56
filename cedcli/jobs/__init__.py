"""Long work as independent tasks: allotted, shared out, saved and stopped. It knows no model."""
