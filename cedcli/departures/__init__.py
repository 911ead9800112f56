"""How far each assumption that no data can test must fail to change the conclusion."""
