"""Tests a deployed policy on audits of live traffic."""
