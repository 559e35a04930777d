"""Files in and out: their formats and layouts, and drafting a spec from one."""
