"""Clustered encouragement trials (Forastiere, Mealli and VanderWeele, 2016)."""
