id: no-telnet
language: python
severity: error
message: Telnet to $HOST sends the password in clear
note: Devices at this site are reached over SSH.
metadata:
  cwe: [319]
rule:
  pattern: telnetlib.Telnet($HOST)
invalid:
  - telnetlib.Telnet(drive)
valid:
  - paramiko.SSHClient().connect(drive)
