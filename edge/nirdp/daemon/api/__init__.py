"""The HTTP interface: its routes, their guard and their OpenAPI document."""
