"""What people read: tables, pictures and comparisons."""
