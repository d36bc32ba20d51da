"""The published networks of the joint methods. A module here is imported only when `weights` are given."""
