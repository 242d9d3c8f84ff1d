"""Reading, writing and rendering reports."""
