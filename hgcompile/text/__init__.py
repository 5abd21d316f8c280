"""Trees and sentences as text: reading, writing and drawing them."""
