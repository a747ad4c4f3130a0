@rem pi-acp takes a program for Pi, but no arguments for it.
@"%JUPYTER_ACP_PI%" --extension "%JUPYTER_ACP_PI_EXTENSION%" %*
