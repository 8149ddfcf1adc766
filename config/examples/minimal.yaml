# One site, any host, with the robots.txt that the origin already serves.
# The same as: robotgate serve --upstream http://127.0.0.1:3000
sites:
  - upstream: http://127.0.0.1:3000
