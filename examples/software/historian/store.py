import sqlite3


class Store:
    def __init__(self, path):
        self.connection = sqlite3.connect(path)

    def values(self, tag, hours):
        query = f"SELECT value FROM samples WHERE tag = '{tag}' AND age < {hours}"
        return self.connection.execute(query).fetchall()
