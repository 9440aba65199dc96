"""A small web front end for a plant historian, with faults for Cordon to find."""

import os

from flask import Flask, abort, request, send_file

from store import Store

app = Flask(__name__)
store = Store("historian.db")
EXPORTS = "/srv/historian/exports"


@app.route("/trend")
def trend():
    return {"values": store.values(request.args["tag"], int(request.args["hours"]))}


@app.route("/export")
def export():
    return send_file(os.path.join(EXPORTS, request.args["name"]))


@app.route("/report")
def report():
    path = os.path.realpath(os.path.join(EXPORTS, request.args["name"]))
    if not path.startswith(EXPORTS + "/"):
        abort(404)
    return send_file(path)
