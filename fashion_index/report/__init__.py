"""Results for people to look at: pages, terminal tables and spreadsheets."""
