"""Comparing series: does one lead another, and do they move together?"""
