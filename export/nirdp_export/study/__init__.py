"""The paper's comparison of networks and transfer methods, on a laboratory's own data."""
