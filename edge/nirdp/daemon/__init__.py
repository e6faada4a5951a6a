"""`nirdp serve`: one spectrometer behind HTTP, an operator's page, Modbus and MQTT."""
