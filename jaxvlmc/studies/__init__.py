"""Replicate studies: how often is a tree recovered?"""
