"""Network printers, polled by SNMP. See docs/reference/printers.md."""
