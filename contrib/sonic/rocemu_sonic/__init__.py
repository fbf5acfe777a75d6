"""A pytest plug-in with which sonic-mgmt's snappi tests use rocemu. See docs/guides/sonic.rst."""

from .plugin import pytest_addoption, pytest_load_initial_conftests

__all__ = ["pytest_addoption", "pytest_load_initial_conftests"]
