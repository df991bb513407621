"""Clients of live data services. No request is made until the user starts one."""
