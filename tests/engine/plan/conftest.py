from support.fixtures import machine as machine
